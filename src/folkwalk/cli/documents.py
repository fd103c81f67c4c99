"""The options that write an evaluation or a reproduction."""

import shutil
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from folkwalk.cli.help import output_option
from folkwalk.cli.messages import UsageError, say
from folkwalk.cli.output import Format, Output
from folkwalk.cli.targets import check_target, tidy_on_termination

if TYPE_CHECKING:
    import polars as pl

    from folkwalk.evaluation.document import Document


@dataclass(frozen=True)
class Publishing:
    to: Output
    report: Annotated[
        Path | None,
        output_option("--report", "FILE.html", "Also write a page of tables and charts."),
    ] = None
    plot: Annotated[
        Path | None,
        output_option("--plot", "FILE.svg", "Also draw the charts, as SVG, PNG or PDF."),
    ] = None

    def check(self, *inputs: Path | None) -> None:
        """Call before the work, so that none of it is lost to a mistake in these options."""
        self.to.check(*inputs)
        from folkwalk.evaluation.document import picture_format, require_drawing

        if self.report and self.report.suffix.lower() not in (".html", ".htm"):
            raise UsageError(f"--report is {self.report}; end its name in .html.")
        if self.plot:
            picture_format(self.plot)
        for path in filter(None, (self.report, self.plot)):
            if self.to.file and self.to.file.resolve() == path.resolve():
                raise UsageError(f"{path} is named for two outputs. Give each its own file.")
            check_target(path, inputs)
            require_drawing()

    def write(self, document: "Document", scores: "pl.DataFrame") -> None:
        """JSON holds everything; the formats of a single table get `scores`."""
        for path, write in ((self.report, document.report), (self.plot, document.plot)):
            if path:
                with tidy_on_termination():
                    write(path)
                say(f"Wrote {path}.")
        on_screen = not self.to.file and sys.stdout.isatty()
        text = document.text(shutil.get_terminal_size().columns) if on_screen else document.text()
        self.to.write(scores, ready={Format.JSON: document.to_json(), Format.TABLE: text})

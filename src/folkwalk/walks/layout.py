"""Where a program's registers lie in the exact executor's arena."""

from collections import defaultdict

from folkwalk.walks.program import Instruction, Mix, Program, Repeat


def lay_out(program: Program) -> tuple[list[int], int]:
    """Each register's first row, and the number of rows.

    A register takes the place of a dead one of its size, which keeps the arena in the cache.
    """
    uses = [set(program.seeds.values()), *map(_registers, program.instructions)]
    last_use = {register: line for line, used in enumerate(uses) for register in used}
    starts, rows = [-1] * len(program.sizes), 0
    free: defaultdict[int, list[int]] = defaultdict(list)
    for line, used in enumerate(uses):
        for register in sorted(used):
            size = program.sizes[register]
            if starts[register] < 0 and free[size]:
                starts[register] = free[size].pop()
            elif starts[register] < 0:
                starts[register], rows = rows, rows + size
        for register in sorted(used - set(program.outputs.values())):
            if last_use[register] == line:
                free[program.sizes[register]].append(starts[register])
    return starts, rows


def _registers(instruction: Instruction) -> set[int]:
    if isinstance(instruction, Mix):
        return {instruction.target, *(term.source for term in instruction.terms)}
    if isinstance(instruction, Repeat):
        return {instruction.state}.union(*map(_registers, (*instruction.body, instruction.update)))
    return {instruction.target, instruction.source}

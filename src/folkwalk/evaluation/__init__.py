"""Which model is best on some data, and how sure that is.

`splits` holds pairs out, `lists` asks a fitted model, `metrics` and `beyond_accuracy` score its
answers and `significance` compares them. `comparison` and `tuning` put these steps together, as
`papers` does for the published experiments. A `document` shows any result as text, JSON or a page.
"""

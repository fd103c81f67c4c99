"""Ids in, frames out: unknown ids, filters, fill and explanations, once for every model."""

"""GNU Radio adapters."""

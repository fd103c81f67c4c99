"""Every feature, through every interface, for every model, beside what its work should cost."""

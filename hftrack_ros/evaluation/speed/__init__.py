"""The sections of `hftrack bench`. Each is a module whose `measure` returns a `Section`."""

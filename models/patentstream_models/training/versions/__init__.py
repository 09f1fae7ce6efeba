"""Makes a new version of any model: trains it, stores it, and compares it with the live one."""

"""Jobs are long pieces of work, which a process of their own does one at a time."""

"""The routes. They read forms and fill templates, and leave decisions to the modules above."""

"""The server is the one web application, which `faster dashboard` and `faster studio` both run."""

"""These modules fake the microphone, LCD, buttons and stick beneath their real libraries."""

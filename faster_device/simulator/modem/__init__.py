"""These modules fake a SIMCom modem behind a serial port."""

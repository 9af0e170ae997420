from faster_device.cli import main

main(prog_name="faster")

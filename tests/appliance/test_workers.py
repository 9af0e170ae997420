from faster_device.appliance.workers import LCD_RESTART_INTERVAL_S, DisplayWorker
from faster_device.formats.settings.schema import DisplaySettings
from faster_device.hardware.display import Display
from faster_device.simulator.bench import Bench


def test_a_garbled_lcd_is_repaired_even_while_frames_keep_coming(clock, stack):
    bench = Bench()
    worker = DisplayWorker(Display(DisplaySettings(i2c_bus=bench.lcd.bus)), clock)
    worker.show(("Measuring", "4:59"))
    worker.start()
    stack.callback(worker.stop)
    bench.wait_for(lambda frame: frame[1] == "4:59")
    bench.lcd.glitch()
    clock.now_s += LCD_RESTART_INTERVAL_S
    worker.show(("Measuring", "4:58"))
    assert bench.wait_for(lambda frame: frame[1] == "4:58", timeout_s=4) == ("Measuring", "4:58")

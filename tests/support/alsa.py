from importlib.util import find_spec

import pytest


def play_as_microphone(home, frames):
    """Make ALSA offer these 16-bit frames as the input "fakemic" to processes with this HOME."""
    if find_spec("pyaudio") is None:
        pytest.skip("no PyAudio: install portaudio19-dev and run scripts/test again")
    (home / "sound.raw").write_bytes(frames.tobytes())
    (home / ".asoundrc").write_text(
        f'pcm.fakemic {{ type file; format raw; infile "{home / "sound.raw"}"; '
        'file "/dev/null"; slave { pcm null } }\n'
    )
    return home

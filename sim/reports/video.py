"""Writes the animation of a saved run as a GIF or an MP4."""

import math
import shutil
import tempfile
from pathlib import Path

import numpy as np
from matplotlib.animation import FFMpegWriter
from matplotlib.backends.backend_agg import FigureCanvasAgg
from PIL import Image

from sim.errors import InputError
from sim.progress import Progress
from sim.reports.animation import Animation
from sim.reports.worlds import recorded_episode
from sim.runs.reader import RunFolder

GIF_COLOURS = 255  # a GIF has one more, which stands for a pixel that has not changed
PALETTE_FRAMES = 8
NEARLY_WHITE = 248
LAST_FRAME_MS = 1200  # a pause, so that the eye can tell the end from the new start


def animate(result: RunFolder, out: Path, number: int | None, progress: Progress) -> None:
    """Writes the episode with this number, or else the first that was recorded, to a .gif or an .mp4."""
    if out.suffix.lower() not in (".gif", ".mp4"):
        raise InputError(f"{out}: an animation is a .gif or an .mp4")
    if out.suffix.lower() == ".mp4" and not FFMpegWriter.isAvailable():
        raise InputError(f"{out}: an MP4 needs ffmpeg, which is not on the PATH; a .gif does not")
    episode = recorded_episode(result, number)
    if episode is None:
        raise InputError(f"{result.folder}: holds no record of that episode; output.record says what a run keeps")
    write = _write_gif if out.suffix.lower() == ".gif" else _write_mp4
    with tempfile.TemporaryDirectory() as folder:
        write(Path(folder) / out.name, Animation(episode), progress)
        try:
            shutil.move(Path(folder) / out.name, out)
        except OSError as error:
            raise InputError(f"{out}: cannot write there: {error.strerror}") from None


def _write_gif(path: Path, animation: Animation, progress: Progress) -> None:
    """All frames share one palette. What stands still then keeps its pixels, and is stored only once."""
    screen = FigureCanvasAgg(animation.figure)
    pictures = []
    for _ in animation.drawn(progress):
        screen.draw()
        pictures.append(np.array(screen.buffer_rgba())[..., :3])
    palette = _palette(pictures[:: math.ceil(len(pictures) / PALETTE_FRAMES)])
    first, *others = (_indexed(picture, palette) for picture in pictures)
    durations = [1000 // animation.rate] * len(others) + [LAST_FRAME_MS]
    first.save(path, save_all=True, append_images=others, duration=durations if others else LAST_FRAME_MS, loop=0)


def _palette(pictures: list[np.ndarray]) -> Image.Image:
    """Chooses colours for the pictures. An octree keeps those of thin lines, which other methods drop as rare."""
    palette = Image.fromarray(np.concatenate(pictures)).quantize(GIF_COLOURS, Image.Quantize.FASTOCTREE)
    colours = np.array(palette.getpalette(), np.uint8).reshape(-1, 3)
    colours[colours.min(1) >= NEARLY_WHITE] = 255  # the octree averages the background with the edges on it
    palette.putpalette(colours.tobytes())
    return palette


def _indexed(picture: np.ndarray, palette: Image.Image) -> Image.Image:
    return Image.fromarray(picture).quantize(palette=palette, dither=Image.Dither.NONE)


def _write_mp4(path: Path, animation: Animation, progress: Progress) -> None:
    writer = FFMpegWriter(fps=animation.rate)
    with writer.saving(animation.figure, path, animation.figure.dpi):
        for _ in animation.drawn(progress):
            writer.grab_frame()

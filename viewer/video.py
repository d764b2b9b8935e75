"""Writing frames to a GIF or an MP4, one at a time."""

from collections.abc import Iterable, Sequence
from typing import Any, BinaryIO

import numpy as np
from PIL import GifImagePlugin, Image

from jaxevo.errors import JaxevoError

FRAMES_PER_SECOND = 25  # a GIF counts time in hundredths of a second
_UNCHANGED = 255  # the palette's transparent entry
_EXACT_COLOURS = 64
_GIF_TRAILER = b";"
_BT_709, _LIMITED_RANGE = 1, 1  # as FFmpeg numbers them


def write_gif(
    file: BinaryIO, frames: Iterable[Image.Image], samples: Sequence[Image.Image]
) -> None:
    """Store only what changes in each frame, in one palette that suits the samples.

    Pillow's own `save` would first gather every frame in memory.
    """
    palette, before = _palette_for(samples), None
    for frame in frames:
        picture = frame.quantize(palette=palette, dither=Image.Dither.NONE)
        now = np.asarray(picture)
        if before is None:
            picture.putpalette([*(palette.getpalette() or ()), *[0] * 768][:768])
            file.writelines(GifImagePlugin.getheader(picture, info={"loop": 0})[0])
        changed = np.ones(now.shape, bool) if before is None else now != before
        left, top, right, bottom = Image.fromarray(changed).getbbox() or (0, 0, 1, 1)
        patch = np.where(changed, now, np.uint8(_UNCHANGED))[top:bottom, left:right]
        options = {"duration": 1000 // FRAMES_PER_SECOND, "transparency": _UNCHANGED, "disposal": 1}
        file.writelines(GifImagePlugin.getdata(Image.fromarray(patch), (left, top), **options))
        before = now
    file.write(_GIF_TRAILER)


def _palette_for(samples: Sequence[Image.Image]) -> Image.Image:
    """Keep the colours of large areas exact, and spread the rest over edges and details."""
    sheet = Image.fromarray(np.concatenate([np.asarray(sample) for sample in samples]))
    counted: Any = sorted(sheet.getcolors(sheet.width * sheet.height) or [], reverse=True)
    commonest = [channel for _, colour in counted[:_EXACT_COLOURS] for channel in colour]
    palette = sheet.quantize(_UNCHANGED - _EXACT_COLOURS, Image.Quantize.MAXCOVERAGE)
    palette.putpalette(commonest + (palette.getpalette() or []))
    return palette


def write_mp4(file: BinaryIO, frames: Iterable[Image.Image], size: tuple[int, int]) -> None:
    """Encode as H.264, which every browser plays."""
    try:
        import av
    except ImportError:
        raise JaxevoError(
            "an MP4 needs an encoder: run `pip install 'jaxevo[video]'`, or record a .gif."
        ) from None
    with av.open(file, "w", "mp4") as container:
        stream = container.add_stream(
            "h264", FRAMES_PER_SECOND, {"preset": "veryfast", "crf": "20"}
        )
        stream.codec_context.width, stream.codec_context.height = size
        # Untagged, players guess the colour space from the picture's size.
        context = stream.codec_context
        context.colorspace = context.color_primaries = context.color_trc = _BT_709
        context.color_range = _LIMITED_RANGE
        for frame in frames:
            picture = av.VideoFrame.from_image(frame)
            container.mux(
                stream.encode(picture.reformat(format="yuv420p", dst_colorspace="itu709"))
            )
        container.mux(stream.encode())

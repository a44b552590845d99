"""Generated handwriting, from the single-line Hershey fonts. A capital is 1 high, and y points down."""

import string
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple, Self

import numpy as np
lazy from HersheyFonts import HersheyFonts

from sketchrec.synthetic.pen import (
    Strokes,
    connect_strokes,
    imitate_hand,
    place_strokes,
    sample_count,
    sample_offsets,
    sample_option,
)

PRINT_FONT, CURSIVE_FONT = "futural", "scripts"
CURSIVE_FRACTION = 0.2
FRAGMENT_FRACTION = 0.2
# Frequent letters repeat.
LETTERS = string.ascii_lowercase + "eeettaaooiinnnssrrmmwwuuzhld"
LABEL_CHARACTERS = string.ascii_letters + string.digits * 3 + "==+-()<>:%*/"


@cache
def load_glyph(font_name: str, character: str) -> tuple[Strokes, float]:
    """Return a character's strokes on the baseline y = 0, and its advance."""
    [glyph] = load_font(font_name).glyphs_for_text(character)
    height = glyph.base_line - glyph.cap_line
    strokes = [
        np.array([complex(x - glyph.left_offset, y - glyph.base_line) for x, y in stroke]) / height
        for stroke in glyph.strokes
    ]
    return strokes, glyph.char_width / height


@cache
def load_font(name: str) -> HersheyFonts:
    font = HersheyFonts()
    font.load_default_font(name)
    return font


class Hand(NamedTuple):
    """A style of writing.

    `reach` is the distance over which the pen stays down within a letter, and `link_probability` the
    probability that it stays down between letters. `irregularity` scales all distortions. `fragments`
    are other ink of size 1 that stands in for some letters.
    """

    font_name: str
    slant: float
    width: float
    spacing: float
    reach: float
    link_probability: float
    irregularity: float
    fragments: Sequence[Strokes] = ()

    @classmethod
    def sample_style(cls, generator: np.random.Generator, fragments: Sequence[Strokes] = ()) -> Self:
        width, spacing, reach, irregularity = generator.uniform((0.6, 0.65, 0, 0.6), (1.4, 1.15, 1.2, 2.6))
        if generator.random() < CURSIVE_FRACTION:
            return cls(CURSIVE_FONT, generator.normal(-0.2, 0.15), width, 1.0, 0.4, 0.9, irregularity)
        link_probability = sample_option(generator, [0, 0.1, 0.4])
        return cls(
            PRINT_FONT,
            generator.normal(0.05, 0.15),
            width,
            spacing,
            reach,
            link_probability,
            irregularity,
            fragments,
        )

    def write_text(self, text: str, generator: np.random.Generator) -> Strokes:
        """Return the strokes of `text`, which starts at the origin."""
        strokes: Strokes = []
        position = 0.0
        for character in text:
            glyph, advance = load_glyph(self.font_name, character)
            if self.fragments and len(text) > 2 and generator.random() < FRAGMENT_FRACTION:
                fragment = sample_option(generator, self.fragments)
                glyph, advance = place_strokes(fragment, 0.5 - 0.45j, 0.8 * 1j ** generator.integers(4)), 1.0
            factor = np.exp(self.irregularity * complex(*generator.normal(0, (0.08, 0.05))))
            shift = position + sample_offsets(generator, 0.03 * self.irregularity)
            glyph = [
                stroke * factor + shift for stroke in connect_strokes(glyph, self.reach * generator.random())
            ]
            if strokes and generator.random() < self.link_probability:
                glyph[:1] = connect_strokes([strokes.pop(), glyph[0]], 0.8)
            strokes += glyph
            position += advance * self.spacing * abs(factor)
        slanted = [self.width * stroke.real + stroke.imag * (1j - self.slant) for stroke in strokes]
        return imitate_hand(slanted, generator, irregularity=self.irregularity)


def sample_word(generator: np.random.Generator) -> str:
    """Return a random word in lower case, capitalized or in capitals, or a short label with digits."""
    if (kind := generator.random()) < 0.3:
        return "".join(generator.choice(list(LABEL_CHARACTERS), sample_count(generator, 2, 5)))
    word = "".join(generator.choice(list(LETTERS), sample_count(generator, 2, 7)))
    return word.upper() if kind < 0.52 else word.capitalize() if kind < 0.7 else word


def sample_character(generator: np.random.Generator) -> str:
    return str(generator.choice(list(string.ascii_letters + string.digits)))

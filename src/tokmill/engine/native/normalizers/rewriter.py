"""The base of the normalizers, each of which turns one piece into one, and the draft in which they write it.

Origins follow tokenizers' method. A cursor walks the old text. Each new character *takes* some old ones: it gets the
origin of the first of them or, if it takes none, that of the character before the cursor.
"""

import cython as c
from cython.cimports.libc.stdint import uint32_t as u32
from cython.cimports.libc.string import memcpy

from tokmill.engine.native.memory import Buffer, allocate, extend, reserve
from tokmill.engine.native.pieces import Origin, Piece, Scratch, Stage, add_piece, check_piece_size
from tokmill.engine.native.utf8 import width

# The old text up to `done` is accounted for in `text`. `cursor` is an offset into the old text, and is used only if
# the piece has origins. `took` is what the newest character took. `work` is the normalizer's own.
Draft = c.struct(
    piece=c.pointer[Piece],
    done=c.p_uchar,
    cursor=u32,
    took=u32,
    text=c.pointer[Buffer],
    origins=c.pointer[Buffer],
    scratch=c.pointer[Scratch],
    work=c.pointer[Buffer],
)


@c.cclass
class Rewriter(Stage):
    @c.cfunc
    @c.nogil
    @c.exceptval(-1)
    def rewrite(self, piece: c.pointer[Piece], draft: c.pointer[Draft]) -> c.int:
        """Changes the piece's text, size and origins. It may leave it empty."""
        return 0

    @c.cfunc
    @c.nogil
    @c.exceptval(-1)
    def run_one(self, piece: c.pointer[Piece], out: c.pointer[Buffer], scratch: c.pointer[Scratch]) -> c.int:
        draft = c.declare(Draft)
        draft.text, draft.origins, draft.work = scratch.spare, scratch.spare + 1, scratch.spare + 2
        draft.scratch = scratch
        piece = add_piece(out, piece)
        self.rewrite(piece, c.address(draft))
        if piece.size == 0:
            out.size -= c.sizeof(Piece)
        return 0


@c.cfunc
@c.inline
@c.nogil
@c.exceptval(check=False)
def begin_draft(draft: c.pointer[Draft], piece: c.pointer[Piece]) -> c.void:
    draft.piece, draft.done, draft.cursor, draft.took = piece, piece.text, 0, 1
    draft.text.size = draft.origins.size = 0


@c.cfunc
@c.inline
@c.nogil
def draft_room(draft: c.pointer[Draft], size: c.size_t) -> c.p_uchar:
    """Where up to `size` more bytes go. The caller adds what it wrote to the text's size."""
    check_piece_size(draft.text.size)
    return c.cast(c.p_uchar, reserve(draft.text, size))


@c.cfunc
@c.inline
@c.nogil
@c.exceptval(check=False)
def copy_short(target: c.p_uchar, source: c.p_uchar, size: c.size_t) -> c.void:
    """Most sizes are small, and a fixed one needs no call. Both sides have slack."""
    if size <= 32:
        memcpy(target, source, 32)
    else:
        memcpy(target, source, size)


@c.cfunc
@c.inline
@c.nogil
def draft_bytes(draft: c.pointer[Draft], text: c.p_uchar, size: c.size_t) -> c.int:
    """Appends text that has slack after it, and leaves its origins to the caller."""
    copy_short(draft_room(draft, size), text, size)
    draft.text.size += size
    return 0


@c.cfunc
@c.nogil
def draft_origins(draft: c.pointer[Draft], origin: Origin, size: c.size_t) -> c.int:
    origins: c.pointer[Origin] = c.cast(c.pointer[Origin], extend(draft.origins, size * c.sizeof(Origin)))
    index: c.size_t
    for index in range(size):
        origins[index] = origin
    return 0


@c.cfunc
@c.inline
@c.nogil
@c.exceptval(check=False)
def pass_old_characters(draft: c.pointer[Draft], count: u32) -> c.void:
    while count > 0:
        draft.cursor += width(draft.piece.text[draft.cursor])
        count -= 1


@c.cfunc
@c.inline
@c.nogil
def align_character(draft: c.pointer[Draft], size: u32, takes: u32) -> c.int:
    """Gives origins to a new character of `size` bytes."""
    draft_origins(draft, draft.piece.origin[draft.cursor - (takes == 0 and draft.cursor > 0)], size)
    pass_old_characters(draft, takes)
    draft.took = takes
    return 0


@c.cfunc
@c.nogil
def align_text(draft: c.pointer[Draft], text: c.p_uchar, size: c.size_t, replaced: u32) -> c.int:
    """Gives origins to new text that stands for some old characters: one takes one, as far as both last."""
    end: c.p_uchar = text + size
    while text < end:
        align_character(draft, width(text[0]), replaced > 0)
        replaced -= replaced > 0
        text += width(text[0])
    pass_old_characters(draft, replaced)
    return 0


@c.cfunc
@c.nogil
def align_kept(draft: c.pointer[Draft], end: c.p_uchar) -> c.int:
    at: c.p_uchar = draft.done
    if at < end and at == draft.piece.text + draft.cursor:
        size: c.size_t = (end - at) * c.sizeof(Origin)
        memcpy(extend(draft.origins, size), draft.piece.origin + draft.cursor, size)
        draft.cursor, draft.took = end - draft.piece.text, 1
        return 0
    while at < end:
        align_character(draft, width(at[0]), 1)
        at += width(at[0])
    return 0


@c.cfunc
@c.inline
@c.nogil
def keep_until(draft: c.pointer[Draft], end: c.p_uchar) -> c.int:
    """Takes over the old text, from where the draft stands to `end`."""
    draft_bytes(draft, draft.done, end - draft.done)
    if draft.piece.origin != c.NULL:
        align_kept(draft, end)
    draft.done = end
    return 0


@c.cfunc
@c.inline
@c.nogil
def publish_draft(draft: c.pointer[Draft]) -> c.int:
    """Makes the draft the piece's text."""
    piece: c.pointer[Piece] = draft.piece
    check_piece_size(draft.text.size)
    piece.size = draft.text.size
    if piece.size == 0:
        return 0
    piece.text = c.cast(c.p_uchar, allocate(c.address(draft.scratch.arena), piece.size))
    copy_short(piece.text, draft.text.data, piece.size)
    if piece.origin != c.NULL:
        piece.origin = c.cast(c.pointer[Origin], allocate(c.address(draft.scratch.arena), draft.origins.size))
        memcpy(piece.origin, draft.origins.data, draft.origins.size)
    return 0


@c.cfunc
@c.inline
@c.nogil
def finish_draft(draft: c.pointer[Draft]) -> c.int:
    """Keeps the rest of the old text. If that is all of it, and nothing was added, the piece stays as it is."""
    if draft.done != draft.piece.text or draft.text.size != 0:
        keep_until(draft, draft.piece.text + draft.piece.size)
        publish_draft(draft)
    return 0

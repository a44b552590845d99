"""XML parsing that never loads a DTD, expands an entity or opens a network connection."""

import re
from collections.abc import Iterator

from lxml import etree

from sketchrec.io.limits import MAX_DOCUMENT_BYTES
from sketchrec.io.readers.record import InkFile, RecordError

type Element = etree._Element

PARSER_OPTIONS = {
    "resolve_entities": False,
    "load_dtd": False,
    "no_network": True,
    # Public InkML corpora have numeric and repeated `xml:id` values, which ID collection rejects.
    "collect_ids": False,
    "remove_blank_text": True,
    "remove_comments": True,
    "remove_pis": True,
}


BLOCK_BYTES = 65536


class EmptyResolver(etree.Resolver):
    """Supplies empty external resources. With `collect_ids=False`, libxml2 may ignore `load_dtd`."""

    def resolve(self, url: str, public_id: str, context: object) -> object:
        return self.resolve_string("", context)


def create_parser(parser_type: type = etree.XMLParser, **options: object) -> etree.XMLParser:
    parser = parser_type(**PARSER_OPTIONS, **options)
    parser.resolvers.add(EmptyResolver())
    return parser


def parse_document(content: bytes) -> Element:
    # Whitespace before the XML declaration is invalid, but harmless and frequent in templates.
    document = content.lstrip() if content[:1].isspace() else content
    try:
        root = etree.fromstring(document, create_parser())
    except etree.XMLSyntaxError as error:
        removed_line_count = content.count(b"\n", 0, len(content) - len(document))
        raise convert_syntax_error(error, removed_line_count) from error
    reject_entities(root)
    return root


def stream_elements(file: InkFile, tag: str) -> Iterator[Element]:
    """Yield each complete element with `tag`, and free it afterwards. Its ancestors remain accessible."""
    parser = create_parser(etree.XMLPullParser, events=("end",), tag=tag)
    pending_size, syntax_error = 0, None
    with file.open_stream() as stream:
        head = stream.read(BLOCK_BYTES)
        block = head.lstrip()
        line_offset = head.count(b"\n", 0, len(head) - len(block))
        while True:
            try:
                if block:
                    parser.feed(block)
                else:
                    reject_entities(parser.close())
            except etree.XMLSyntaxError as error:
                syntax_error = error
            pending_size += len(block)
            for _, element in parser.read_events():
                reject_entities(element)
                yield element
                pending_size = 0
                element.clear()
                while element.getprevious() is not None:
                    del element.getparent()[0]
            if syntax_error:
                raise convert_syntax_error(syntax_error, line_offset) from syntax_error
            if pending_size > MAX_DOCUMENT_BYTES:
                raise RecordError(f"an element exceeds the limit of {MAX_DOCUMENT_BYTES:,} bytes")
            if not block:
                return
            block = stream.read(BLOCK_BYTES)


def convert_syntax_error(error: etree.XMLSyntaxError, line_offset: int = 0) -> RecordError:
    position = f"line {(error.lineno or 1) + line_offset}"
    message = re.sub(
        r",? (?:use|try) XML_PARSE_HUGE.*|, line \d+, column \d+$", "", error.msg, flags=re.DOTALL
    )
    return RecordError(f"not well-formed XML at {position}: {message.strip()}", position)


def reject_entities(element: Element) -> None:
    """Reject a document that declares entities: libxml2 expands them when an attribute is read."""
    declarations = element.getroottree().docinfo.internalDTD
    if declarations is not None and (entity := next(declarations.iterentities(), None)) is not None:
        raise RecordError(f"the document declares the XML entity {entity.name!r}; entities are not expanded")


def get_namespace_prefix(element: Element) -> str:
    """Return "{namespace}" of an element, or an empty string."""
    return element.tag[: element.tag.find("}") + 1]


def get_position(element: Element) -> str:
    return f"line {element.sourceline}"

"""XML parsing that never loads a DTD, expands an entity or opens a network connection."""

import re

from lxml import etree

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


def parse_document(file: InkFile) -> Element:
    content = file.read_document()
    # Whitespace before the XML declaration is a frequent fault of templates, and is harmless.
    document = content.lstrip() if content[:1].isspace() else content
    try:
        root = etree.fromstring(document, etree.XMLParser(**PARSER_OPTIONS))
    except etree.XMLSyntaxError as error:
        removed_line_count = content.count(b"\n", 0, len(content) - len(document))
        raise convert_syntax_error(error, removed_line_count) from error
    reject_entities(root)
    return root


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

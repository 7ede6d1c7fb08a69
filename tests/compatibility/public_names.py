"""Asks libclang what the public headers declare, and which of that a source file refers to.

A declaration is known by its place, so each overload counts by itself, and a member of a template
is the same one in every instance.
"""

import re
from collections import defaultdict

from clang.cindex import AccessSpecifier, CursorKind, Index, TranslationUnit

SCOPES = (
    CursorKind.NAMESPACE,
    CursorKind.CLASS_DECL,
    CursorKind.STRUCT_DECL,
    CursorKind.CLASS_TEMPLATE,
    CursorKind.CLASS_TEMPLATE_PARTIAL_SPECIALIZATION,
    CursorKind.ENUM_DECL,
)
FUNCTIONS = (
    CursorKind.CONSTRUCTOR,
    CursorKind.CXX_METHOD,
    CursorKind.FUNCTION_DECL,
    CursorKind.FUNCTION_TEMPLATE,
)
HIDDEN = (AccessSpecifier.PRIVATE, AccessSpecifier.PROTECTED)
NOT_FOR_USERS = re.compile(r"/// For the library[.:]")

# What the language calls without naming it, and what declares no name of its own.
UNNAMED = (
    CursorKind.CXX_ACCESS_SPEC_DECL,
    CursorKind.DESTRUCTOR,
    CursorKind.FRIEND_DECL,
    CursorKind.STATIC_ASSERT,
    CursorKind.TEMPLATE_NON_TYPE_PARAMETER,
    CursorKind.TEMPLATE_TYPE_PARAMETER,
    CursorKind.USING_DECLARATION,
    CursorKind.USING_DIRECTIVE,
)

# Together these skip the bodies of the headers' functions, which take most of the time.
PREAMBLE_ON_FIRST_PARSE, SKIP_ONLY_IN_PREAMBLE = 0x100, 0x800
QUICKLY = (
    TranslationUnit.PARSE_PRECOMPILED_PREAMBLE
    | TranslationUnit.PARSE_SKIP_FUNCTION_BODIES
    | PREAMBLE_ON_FIRST_PARSE
    | SKIP_ONLY_IN_PREAMBLE
)


def _parse(source, flags, options):
    unit = Index.create().parse(str(source), flags, options=options)
    errors = [str(each) for each in unit.diagnostics if each.severity >= each.Error]
    assert not errors, errors
    return unit


def _place_of(cursor):
    where = cursor.location
    return where.file and (where.file.name.rpartition("/include/")[2], where.line, where.column)


def _is_for_users(cursor):
    return not (
        not cursor.kind.is_declaration()
        or cursor.kind in UNNAMED
        or cursor.access_specifier in HIDDEN
        or cursor.spelling in ("detail", "operator=", "promise_type")
        or cursor.semantic_parent.spelling != cursor.lexical_parent.spelling  # declared elsewhere
        or cursor.is_copy_constructor()
        or cursor.is_move_constructor()
        or cursor.is_default_method()
        or cursor.is_deleted_method()
        or NOT_FOR_USERS.match(cursor.raw_comment or "")
    )


def _members(scope, prefix):
    for cursor in filter(_is_for_users, scope.get_children()):
        name = prefix + cursor.spelling
        if cursor.kind in FUNCTIONS:
            yield f"{name}: {cursor.type.spelling}", _place_of(cursor)
        elif cursor.kind != CursorKind.NAMESPACE:
            yield name, _place_of(cursor)
        if cursor.kind in SCOPES:
            yield from _members(cursor, f"{prefix}{cursor.displayname}::")


def declared_in(source, flags):
    """The places of each name, which are several if it is declared ahead or specialised."""
    unit = _parse(source, flags, TranslationUnit.PARSE_SKIP_FUNCTION_BODIES)
    places = defaultdict(set)
    for top in unit.cursor.get_children():
        for name, place in _members(top, "") if top.spelling == "pinshard" else ():
            places[name].add(place)
    return places


def used_in(source, flags):
    places = set()
    for top in _parse(source, flags, QUICKLY).cursor.get_children():
        if top.location.file and top.location.file.name == str(source):
            for cursor in top.walk_preorder():
                if (target := cursor.referenced) is not None:
                    places |= {_place_of(target), _place_of(target.canonical)}
    return places

import ast
import builtins
import symtable
import warnings

from redraft.core.errors import InputError
from redraft.core.feedback import Feedback, fail

FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
DEFINITIONS = (*FUNCTIONS, ast.ClassDef)


def parse(source: str) -> ast.Module:
    """Raises SyntaxError for anything that Python cannot read."""
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(source)
    except (ValueError, RecursionError, MemoryError) as error:
        raise SyntaxError(str(error) or "it is nested too deeply") from None


def parsed(source: str) -> ast.Module | None:
    try:
        return parse(source)
    except SyntaxError:
        return None


def syntax_fault(source: str) -> Feedback | None:
    try:
        parse(source)
    except SyntaxError as error:
        where = f"line {error.lineno}" if error.lineno else None
        shown = f" in `{error.text.strip()[:200]}`" if error.text else ""
        return fail("syntax", f"SyntaxError: {error.msg}{shown}.", where=where)
    return None


def undefined_names(source: str) -> set[str]:
    """Names that are read, but that nothing defines. Empty where that cannot be told."""
    try:
        if any(isinstance(n, ast.alias) and n.name == "*" for n in ast.walk(parse(source))):
            return set()
        with warnings.catch_warnings(action="ignore"):
            scopes = [symtable.symtable(source, "draft", "exec")]
    except (SyntaxError, RecursionError):
        return set()
    for scope in scopes:
        scopes.extend(scope.get_children())
    symbols = [symbol for scope in scopes for symbol in scope.get_symbols() if symbol.is_global()]
    defined = {
        symbol.get_name() for symbol in symbols if symbol.is_assigned() or symbol.is_imported()
    }
    # Python 3.11 takes a function named `top` for the module, and its parameters for globals.
    read = {
        symbol.get_name()
        for symbol in symbols
        if symbol.is_referenced() and not symbol.is_parameter()
    }
    return {name for name in read - defined - {*dir(builtins)} if not name.startswith("__")}


def parse_input(source: str, name: str) -> ast.Module:
    try:
        return parse(source)
    except SyntaxError as error:
        raise InputError(
            f'The input "{name}" is not valid Python: {error.msg}, at line {error.lineno}.'
        ) from None

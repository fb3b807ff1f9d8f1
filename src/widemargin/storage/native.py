"""Saving and loading, in the format that docs/formats.md describes."""

from typing import Any

from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from widemargin.formats import records
from widemargin.formats.archive import TABLE_MODEL, damaged, read_archive, write_archive
from widemargin.formats.atomic import PathLike
from widemargin.formats.shapes import instance, take
from widemargin.formats.values import Codec, Decoder, Encoder, UnstorableError, name_of
from widemargin.storage import schema

_MALFORMED = ValueError, TypeError, LookupError, AttributeError, ArithmeticError, RecursionError
"""What well-formed JSON of the wrong structure can set off."""


def save(model: Any, path: PathLike) -> None:
    """Write a fitted estimator, or the command line's model with its preparation, to `path`.

    The file holds no code, so a model that needs your own function to predict is refused. Whatever
    was at `path` stays as it is until the new file is complete.
    """
    codecs = [*records.CODECS, *schema.CODECS]
    estimator = model
    if hasattr(model, "to_state"):
        codecs.append(_table_codec())
        estimator = model.estimator
    elif isinstance(model, BaseEstimator):
        check_is_fitted(model)
    else:
        raise UnstorableError(f"save takes a fitted model and then a path, not {name_of(model)}.")
    if all(codec.kind is not type(estimator) for codec in codecs):
        codecs += schema.search_codecs()
    encoder = Encoder(codecs)
    write_archive(path, encoder.encode(model), encoder.arrays)


def load(path: PathLike) -> Any:
    """The model that `save` wrote, with `device=None`. No code in the file is run.

    A file that is damaged, altered or from a newer format raises ValueError.
    """
    document, arrays = read_archive(path)
    codecs = [*records.CODECS, *schema.CODECS]
    if tabular := isinstance(document, dict) and document.get("$") == TABLE_MODEL:
        codecs.append(_table_codec())
    estimator = document.get("estimator") if tabular else document
    if isinstance(estimator, dict) and all(codec.tag != estimator.get("$") for codec in codecs):
        codecs += schema.search_codecs()
    try:
        model = Decoder(codecs, arrays).decode(document)
    except _MALFORMED as error:
        raise damaged(path, f"it lacks {error}" if type(error) is KeyError else error) from None
    if not (tabular or schema.FITTED.accepts(model)):
        raise damaged(path, "it holds no fitted model")
    return model


def _table_codec() -> Codec:
    from widemargin.tables.model import TableModel  # an estimator alone needs no table library

    return Codec(
        TABLE_MODEL,
        TableModel,
        lambda model: {"state": model.to_state(), "estimator": model.estimator},
        lambda fields: TableModel.from_state(
            take(fields, "state", instance(dict)), take(fields, "estimator", schema.FITTED)
        ),
    )

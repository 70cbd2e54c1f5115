"""Fields: what the model compares, assembled from attributes of unlike shapes.

A source with a full name and one with name parts both fill the same first-name field. A type's
first match key belongs with the first keys of the other types of its group, its second with the
second, and so on: so a home address and a work address stay apart.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import chain, zip_longest

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from er_ml.arrays import in_parallel_if_large
from er_ml.attributes import addresses, contacts, dates, identifiers, names, organisations, text
from er_ml.attributes.coded import (
    Transform,
    blank_where,
    codes_of,
    encode,
    first_filled,
    recode,
    share_codes,
)
from er_ml.attributes.kind import Kind, Role
from er_ml.attributes.numbers import NUMBER
from er_ml.attributes.own import own_kind
from er_ml.workflow import AttributeType as Type
from er_ml.workflow import Workflow


@dataclass(frozen=True)
class Field:
    name: str
    """Safe as a SQL column and as a LightGBM feature."""
    label: str
    """The user's word for it."""
    kind: Kind
    slots: tuple[pa.DictionaryArray, ...]
    """One column for each attribute of the match key, over one dictionary."""
    other: str | None = None
    """The field that this one's value may have been swapped with."""

    @property
    def values(self) -> pa.Array:
        return self.slots[0].dictionary

    @cached_property
    def codes(self) -> list[NDArray[np.int32]]:
        return [codes_of(slot) for slot in self.slots]

    @cached_property
    def filled(self) -> float:
        """The share of records with a value."""
        return float(np.any([codes >= 0 for codes in self.codes], axis=0).sum()) / max(
            len(self.slots[0]), 1
        )

    def derived(self, form: str, codes: pa.Array) -> pa.Array:
        """A derived form of the values with these codes."""
        if form not in self._derived and len(codes) < len(self.values) / 8:
            return self.kind.derived[form](self.values.take(codes))
        return self._form(form).take(codes)

    def slots_as(self, form: str) -> list[pa.DictionaryArray]:
        """Each record's derived form, to block on. An empty one is blank."""
        forms = self._form(form)
        coded = encode(blank_where(pc.equal(forms, ""), forms))
        return [coded.take(slot.indices) for slot in self.slots]

    def _form(self, form: str) -> pa.Array:
        if form not in self._derived:
            self._derived[form] = self.kind.derived[form](self.values)
        return self._derived[form]

    @cached_property
    def _derived(self) -> dict[str, pa.Array]:
        return {}


Origins = dict[Type, Transform | None]
"""The types that can supply a field, best first, each with the way to take its part out."""

PERSON_NAMES = (Type.NAME_FIRST, Type.NAME_LAST, Type.FULL_NAME)
FIELDS: dict[str, tuple[Kind, Origins]] = {
    "first_name": (
        names.GIVEN_NAME,
        {
            Type.NAME_FIRST: names.without_generation,
            Type.FULL_NAME: partial(names.part_of_full_name, "first"),
        },
    ),
    "middle_name": (
        names.MIDDLE_NAME,
        {Type.NAME_MIDDLE: None, Type.FULL_NAME: partial(names.part_of_full_name, "middle")},
    ),
    "last_name": (
        names.FAMILY_NAME,
        {
            Type.NAME_LAST: names.without_generation,
            Type.FULL_NAME: partial(names.part_of_full_name, "last"),
        },
    ),
    "suffix": (
        names.SUFFIX,
        {Type.NAME_SUFFIX: None} | dict.fromkeys(PERSON_NAMES, names.generation_in),
    ),
    "gender": (names.GENDER, {Type.GENDER: None}),
    "organisation": (organisations.ORGANISATION, {Type.ORGANIZATION_NAME: None}),
    "birth_date": (dates.BIRTH_DATE, {Type.DATE_OF_BIRTH: None}),
    "identifier": (identifiers.IDENTIFIER, {Type.IDENTIFIER: None}),
    "email": (contacts.EMAIL, {Type.EMAIL: None}),
    "phone": (contacts.PHONE, {Type.FULL_PHONE: None, Type.PHONE_NUMBER: None}),
    "street": (
        addresses.STREET,
        {Type.ADDRESS_STREET1: addresses.street_line, Type.FULL_ADDRESS: addresses.street_in},
    ),
    "unit": (
        addresses.UNIT_OR_BUILDING,
        {
            Type.ADDRESS_STREET2: None,
            Type.ADDRESS_STREET1: addresses.unit_in,
            Type.FULL_ADDRESS: addresses.unit_in,
        },
    ),
    "address_line": (addresses.UNIT_OR_BUILDING, {Type.ADDRESS_STREET3: None}),
    "city": (addresses.CITY, {Type.ADDRESS_CITY: None, Type.FULL_ADDRESS: addresses.town_in}),
    "state": (addresses.REGION, {Type.ADDRESS_STATE: None}),
    "postcode": (
        addresses.POSTAL_CODE,
        {Type.ADDRESS_POSTALCODE: None, Type.FULL_ADDRESS: addresses.postcode_in},
    ),
    "country": (addresses.REGION, {Type.ADDRESS_COUNTRY: None}),
    "ipv4": (identifiers.DEVICE, {Type.IPV4: None}),
    "ipv6": (identifiers.DEVICE, {Type.IPV6: None}),
    "maid": (identifiers.DEVICE, {Type.MAID: None}),
    "date": (dates.DATE, {Type.DATE: None}),
    "number": (NUMBER, {Type.NUMBER: None}),
    "text": (text.TEXT, {Type.STRING: None}),
}
# A second name or birth date may well be a relative's or an employer's.
ONE_PER_RECORD = (Role.GIVEN_NAME, Role.FAMILY_NAME, Role.ORGANISATION, Role.BIRTH, Role.GENERATION)


def build_fields(normalised: pa.Table, workflow: Workflow) -> dict[str, Field]:
    """The fields by name. Which ones there are depends on the workflow alone."""
    keys = _match_keys(workflow)

    def built(name: str) -> list[Field]:
        return list(_fields(name, *FIELDS[name], keys, normalised, workflow))

    found = in_parallel_if_large(built, FIELDS, len(normalised))
    fields = {field.name: field for field in chain.from_iterable(found)}
    if "first_name" in fields and "last_name" in fields:
        for name, other in (("first_name", "last_name"), ("last_name", "first_name")):
            kind = names.with_swaps(fields[name].kind)
            fields[name] = replace(fields[name], kind=kind, other=other)
    personal = [fields[name] for name in ("first_name", "last_name") if name in fields]
    if personal and "organisation" in fields:
        fields["nature"] = _nature(personal, fields["organisation"])
    return fields


def _match_keys(workflow: Workflow) -> dict[Type, list[list[str]]]:
    """For each type, the attributes of each of its match keys."""
    crosswise = workflow.matching.compare == "multiple_fields"
    keys: dict[Type, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for name, attribute in workflow.attributes.items():
        keys[attribute.type][workflow.match_key(name) if crosswise else name].append(name)
    return {kind: list(by_key.values()) for kind, by_key in keys.items()}


def _fields(
    name: str,
    kind: Kind,
    origins: Origins,
    keys: dict[Type, list[list[str]]],
    normalised: pa.Table,
    workflow: Workflow,
) -> Iterator[Field]:
    def column(attribute: str) -> pa.DictionaryArray:
        take_part = origins[workflow.attributes[attribute].type]
        return (
            recode(normalised[attribute], take_part) if take_part else encode(normalised[attribute])
        )

    groups = zip_longest(*(keys.get(origin, []) for origin in origins), fillvalue=[])
    for rank, group in enumerate(groups, start=1):
        slots = [
            first_filled([column(attribute) for attribute in slot if attribute])
            for slot in zip_longest(*group)
        ]
        secondary = rank > 1 and kind.role in ONE_PER_RECORD
        numbered = f"{name}{rank}" if rank > 1 else name
        own = own_kind(kind, (workflow.attributes[attribute] for attribute in group[0]))
        yield Field(
            numbered,
            workflow.match_key(group[0][0]) if group[0] else numbered.replace("_", " "),
            replace(own, role=Role.DETAIL, max_m_different=1.0) if secondary else own,
            tuple(share_codes(slots)),
        )


def _nature(personal: list[Field], organisation: Field) -> Field:
    is_person = np.any([field.codes[0] >= 0 for field in personal], axis=0)
    unnamed = ~is_person & (organisation.codes[0] < 0)
    indices = pa.array(is_person.astype(np.int32), mask=unnamed)
    column = pa.DictionaryArray.from_arrays(indices, ["organisation", "person"])
    return Field("nature", "person or organisation", organisations.NATURE, (column,))

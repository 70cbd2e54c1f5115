"""Each attribute's values in the one form that its type compares."""

from functools import partial

import pyarrow as pa

from er_ml.arrays import in_parallel_if_large
from er_ml.attributes import addresses, contacts, identifiers, names, organisations, text
from er_ml.attributes.coded import Transform, encode, recode
from er_ml.attributes.dates import read_dates
from er_ml.attributes.numbers import read_numbers
from er_ml.attributes.own import own_transform
from er_ml.sources import Records
from er_ml.workflow import AttributeType as Type
from er_ml.workflow import Workflow

CLEANERS: dict[Type, Transform] = {
    Type.FULL_NAME: names.clean_full_name,
    Type.NAME_FIRST: names.clean_given_name,
    Type.NAME_MIDDLE: names.clean_name,
    Type.NAME_LAST: names.clean_name,
    Type.NAME_SUFFIX: names.clean_suffix,
    Type.GENDER: names.clean_gender,
    Type.ORGANIZATION_NAME: organisations.clean_organisation,
    Type.EMAIL: contacts.clean_email,
    Type.PHONE_COUNTRYCODE: contacts.clean_country_code,
    Type.FULL_ADDRESS: addresses.clean_address,
    Type.ADDRESS_STREET1: addresses.clean_address,
    Type.ADDRESS_STREET2: addresses.clean_unit,
    Type.ADDRESS_STREET3: addresses.clean_unit,
    Type.ADDRESS_CITY: addresses.clean_place,
    Type.ADDRESS_STATE: addresses.clean_place,
    Type.ADDRESS_POSTALCODE: addresses.clean_postcode,
    Type.ADDRESS_COUNTRY: addresses.clean_country,
    Type.IDENTIFIER: identifiers.clean_identifier,
    Type.MAID: identifiers.clean_identifier,
    Type.IPV4: identifiers.clean_ip_address,
    Type.IPV6: identifiers.clean_ip_address,
    Type.STRING: text.clean_text,
}


def normalise(records: Records, workflow: Workflow) -> pa.Table:
    """One dictionary column per attribute, row for row. Blanks and placeholders are null."""
    column = partial(normalised_column, records, workflow)
    columns = in_parallel_if_large(column, workflow.attributes, len(records))
    return pa.table(dict(zip(workflow.attributes, columns, strict=True)))


def normalised_column(records: Records, workflow: Workflow, attribute: str) -> pa.DictionaryArray:
    kind, column = workflow.attributes[attribute].type, records.values[attribute]
    if kind is Type.UNIQUE_ID or not workflow.matching.normalize:
        return encode(column)
    if code := workflow.attributes[attribute].clean:
        return recode(column, own_transform(code))
    if kind in (Type.DATE, Type.DATE_OF_BIRTH):
        birth, votes = kind is Type.DATE_OF_BIRTH, records.votes.get((attribute, "date"))
        return read_dates(column, records.source, workflow.region, birth=birth, votes=votes)
    if kind is Type.NUMBER:
        votes = records.votes.get((attribute, "number"))
        return read_numbers(column, records.source, workflow.region, votes=votes)
    if kind is Type.PHONE_NUMBER and (code := _country_code_of(attribute, workflow)):
        column = contacts.with_country_code(column, records.values[code])
    if kind in (Type.FULL_PHONE, Type.PHONE_NUMBER):
        return recode(column, partial(contacts.clean_phone, region=workflow.region))
    return recode(column, CLEANERS[kind])


def _country_code_of(number: str, workflow: Workflow) -> str | None:
    """The first code goes with the first number, and so on; the last serves those left over."""
    numbers, codes = (
        [name for name, attribute in workflow.attributes.items() if attribute.type is kind]
        for kind in (Type.PHONE_NUMBER, Type.PHONE_COUNTRYCODE)
    )
    return codes[min(numbers.index(number), len(codes) - 1)] if codes else None

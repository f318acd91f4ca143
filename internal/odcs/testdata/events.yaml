kind: event
name: order-placed
module: commerce
doc: "An order: placed."
id: id
time: at
topic: orders
personal: [buyer.email, "notes{}"]
schema:
  type: record
  name: OrderPlaced
  namespace: shop
  fields:
    - {name: id, type: {type: string, logicalType: uuid}}
    - {name: at, type: {type: long, logicalType: timestamp-micros}}
    - {name: due, type: [null, {type: int, logicalType: date}], default: null, doc: When it is wanted.}
    - {name: total, type: {type: bytes, logicalType: decimal, precision: 9, scale: 2}}
    - {name: paid, type: {type: enum, name: paid, symbols: ["yes", "no"]}}
    - {name: buyer, type: {type: record, name: buyer, fields: [{name: email, type: string}]}}
    - {name: weights, type: {type: array, items: double}}
    - {name: notes, type: {type: map, values: string}}
---
kind: event
name: awkward
module: commerce
schema:
  type: record
  name: Tree
  fields:
    - {name: children, type: {type: array, items: Tree}}
    - {name: either, type: [int, string]}
    - {name: raw, type: bytes}
    - {name: hash, type: {type: fixed, name: Hash, size: 4}}
    - {name: opens, type: {type: int, logicalType: time-millis}}
    - {name: local, type: {type: long, logicalType: local-timestamp-millis}}
    - {name: nothing, type: null}
---
kind: event
name: order-key
module: commerce
schema: string
---
kind: event
name: paused
module: commerce
id: [Paused.order, Resumed.order]
time: [Paused.at, $timestamp]
types: {Paused.at: timestamp-iso, Paused.fee: "decimal(9,2)"}
personal: [Paused.by]
schema:
  - {type: record, name: Paused, fields: [{name: order, type: string}, {name: at, type: string}, {name: fee, type: double}, {name: by, type: string}]}
  - {type: record, name: Resumed, fields: [{name: order, type: string}]}

# What the random ontologies do not make: arrays of plain values, a record used twice, types without
# a namespace, a default that is a record, `when` on other types, and a table that is all key.
kind: event
name: seen
module: m
id: id
time: at
schema:
  type: record
  name: a.Seen
  fields:
    - {name: id, type: {type: string, logicalType: uuid}}
    - {name: at, type: {type: long, logicalType: timestamp-millis}}
    - {name: e, type: [string]}
    - {name: tags, type: {type: array, items: string}}
    - {name: times, type: {type: array, items: {type: long, logicalType: timestamp-micros}}}
    - name: from
      type:
        type: record
        name: Place
        namespace: ""
        fields:
          - {name: site, type: ["null", string]}
          - {name: open, type: boolean}
          - {name: next, type: ["null", Place]}
    - name: box
      type:
        type: record
        name: Box
        fields:
          - {name: inner, type: {type: record, name: Size, fields: [{name: cm, type: ["null", int]}, {name: kg, type: int}]}}
          - {name: outer, type: Size}
          - {name: parts, type: {type: array, items: {type: record, name: Part, fields: [{name: unread, type: int}]}}}
      default: {inner: {cm: null, kg: 1}, outer: {cm: null, kg: 2}, parts: []}
    - {name: price, type: {type: bytes, logicalType: decimal, precision: 4, scale: 2}}
    - {name: day, type: {type: int, logicalType: date}}
---
kind: object
name: tag
module: m
key: [select, u]
fields:
  - {name: select, type: string}
  - {name: u, type: string}
feeds:
  - {event: seen, each: tags, when: {field: $each, in: [a, "it's"]}, set: {select: $each, u: e}}
table: {refresh: stream, keep_snapshots: 90s, changelog: full-compaction, compact_every: 1m}
---
kind: object
name: row
module: m
key: [e]
fields:
  - {name: e, type: string}
  - {name: row, type: timestamp, rule: latest}
  - {name: parts, type: long, rule: sum}
  - {name: cm, type: int, rule: max}
  - {name: kg, type: "decimal(10,0)", rule: sum}
  - {name: site, type: string, rule: latest}
  - {name: matched, type: long, rule: sum}
  - {name: unfed, type: bytes, rule: set-once}
feeds:
  - {event: seen, name: times, each: times, set: {e: e, row: $each}}
  - {event: seen, name: parts, each: box.parts, set: {e: e, parts: {value: 1}}}
  - {event: seen, name: box, set: {e: e, cm: box.inner.cm, kg: box.outer.kg, site: from.site}}
  - {event: seen, name: closed, when: {field: from.open, equals: false}, set: {e: e, matched: {value: 1}, site: {value: null}}}
  - {event: seen, name: nowhere, when: {field: from.site, in: [null, x]}, set: {e: e, matched: {value: 10}}}
  - {event: seen, name: price, when: {field: price, equals: 1.5}, set: {e: e, matched: {value: 100}}}
  - {event: seen, name: day, when: {field: day, equals: "2026-01-02"}, set: {e: e, matched: {value: 1000}}}
  - {event: seen, name: instant, when: {field: at, equals: "1970-01-01T00:00:00.002Z"}, set: {e: e, matched: {value: -9000000000}}}
table: {refresh: stream, keep_snapshots: 1d, changelog: none}

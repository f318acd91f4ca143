kind: register
name: part_changes
module: crm
event: crm.public.parts
batch_interval: 1m
retention: forever
erasure: none
---
kind: object
name: part
module: crm
key: [id]
fields:
  - {name: id, type: int}
  - {name: name, type: string, rule: latest}
  - {name: level, type: int, rule: latest}
  - {name: active, type: boolean, rule: latest}
  - {name: ratio, type: double, rule: latest}
  - {name: seen, type: timestamp, rule: latest}
  - {name: seen_ms, type: timestamp, rule: latest}
  - {name: checked, type: timestamp, rule: latest}
  - {name: due, type: date, rule: latest}
  - {name: price, type: "decimal(10,2)", rule: latest}
  - {name: ref, type: string, rule: latest}
  - {name: body, type: string, rule: latest}
  - {name: doc, type: string, rule: latest}
  - {name: scan, type: bytes, rule: latest}
  - {name: colour, type: string, rule: latest}
  - {name: amount, type: "decimal(30,5)", rule: latest}
  - {name: largest, type: int, rule: max}
feeds:
  - {event: crm.public.parts, name: sizes, each: after.sizes, set: {id: after.id, largest: $each}}
  - event: crm.public.parts
    name: write
    when: {field: op, in: [c, u, r]}
    set: {id: after.id, name: after.name, level: after.level, active: after.active, ratio: after.ratio, seen: after.seen,
          seen_ms: after.seen_ms, checked: after.checked, due: after.due, price: after.price, ref: after.ref,
          body: after.body, doc: after.doc, scan: after.scan, colour: after.colour, amount: after.amount}
  - event: crm.public.parts
    name: delete
    when: {field: op, equals: d}
    delete: true
    set: {id: before.id}
table:
  refresh: stream
  keep_snapshots: 1d

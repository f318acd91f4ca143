kind: event
name: stock-transferred
module: inventory
doc: Goods moved from one site to another. A delivery comes from no site.
id: transfer_id
time: moved_at
schema:
  type: record
  name: StockTransferred
  namespace: shop.inventory
  fields:
    - {name: transfer_id, type: long}
    - {name: moved_at, type: {type: long, logicalType: timestamp-micros}}
    - {name: kind, type: {type: enum, name: Kind, symbols: [transfer, delivery]}}
    - {name: from_site, type: ["null", string], default: null}
    - {name: to_site, type: string}
    - name: items
      type:
        type: array
        items:
          type: record
          name: Item
          fields:
            - {name: sku, type: string}
            - {name: quantity, type: int}
---
kind: object
name: stock
module: inventory
doc: How much of an article a site holds.
key: [site, sku]
fields:
  - {name: site, type: string}
  - {name: sku, type: string}
  - {name: on_hand, type: long, rule: sum}
  - {name: last_moved_at, type: timestamp, rule: max}
feeds:
  - event: stock-transferred
    name: outgoing
    when: {field: kind, equals: transfer}
    each: items
    set: {site: from_site, sku: $each.sku, on_hand: {field: $each.quantity, negate: true}, last_moved_at: moved_at}
  - event: stock-transferred
    name: incoming
    each: items
    set: {site: to_site, sku: $each.sku, on_hand: $each.quantity, last_moved_at: moved_at}
table:
  refresh: 15m
  keep_snapshots: 30d
  buckets: 2
---
kind: register
name: stock_transfers
module: inventory
doc: The stock is added up from this, so it is kept for good.
event: stock-transferred
batch_interval: 1m
retention: forever
erasure: none

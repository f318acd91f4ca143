kind: event
name: order-placed
module: sales
doc: A customer placed an order, or amended it before it was paid.
id: meta.id
time: meta.at
personal: [customer.email]
schema:
  type: record
  name: OrderPlaced
  namespace: shop.sales
  fields:
    - name: meta
      type:
        type: record
        name: Meta
        fields:
          - {name: id, type: long, doc: From a sequence.}
          - {name: at, type: {type: long, logicalType: timestamp-micros}}
    - {name: order_id, type: string}
    - name: customer
      doc: Null for a guest.
      default: null
      type:
        - "null"
        - type: record
          name: Customer
          fields:
            - {name: id, type: long}
            - {name: email, type: string}
    - {name: coupon, type: ["null", string], default: null}
    - {name: total, type: {type: bytes, logicalType: decimal, precision: 10, scale: 2}}
    - name: lines
      type:
        type: array
        items:
          type: record
          name: Line
          fields:
            - {name: number, type: int}
            - {name: sku, type: string}
            - {name: quantity, type: int}
            - {name: price, type: {type: bytes, logicalType: decimal, precision: 8, scale: 2}}
---
kind: object
name: order
module: sales
doc: An order, with what was paid and paid back.
key: [order_id]
fields:
  - {name: order_id, type: string}
  - {name: status, type: string, rule: latest, writers: [payments]}
  - {name: placed_at, type: timestamp, rule: set-once}
  - {name: customer_id, type: long, rule: set-once}
  - {name: coupon, type: string, rule: latest, skip_null: true, doc: The last one that the customer's basket held.}
  - {name: total, type: "decimal(10,2)", rule: latest}
  - {name: balance, type: "decimal(12,2)", module: payments, rule: sum, doc: Paid less refunded.}
  - {name: refunds, type: long, module: payments, rule: sum}
links:
  - {name: customer, to: customer, via: [customer_id]}
feeds:
  - event: order-placed
    set: {order_id: order_id, status: {value: placed}, placed_at: meta.at, customer_id: customer.id, coupon: coupon, total: total}
  - event: payment-booked
    name: charge
    when: {field: kind, equals: charge}
    set: {order_id: order_id, status: {value: paid}, balance: amount}
  - event: payment-booked
    name: refund
    when: {field: kind, in: [refund, chargeback]}
    set: {order_id: order_id, status: {value: refunded}, balance: {field: amount, negate: true}, refunds: {value: 1}}
signals:
  - {name: refunded, field: status, becomes: refunded}
table:
  refresh: stream
  keep_snapshots: 7d
---
kind: object
name: order_line
module: sales
doc: One line of an order, as it was last placed.
key: [order_id, number]
fields:
  - {name: order_id, type: string}
  - {name: number, type: int}
  - {name: sku, type: string, rule: latest}
  - {name: quantity, type: int, rule: latest}
  - {name: price, type: "decimal(8,2)", rule: latest}
links:
  - {name: order, to: order, via: [order_id]}
feeds:
  - event: order-placed
    each: lines
    set: {order_id: order_id, number: $each.number, sku: $each.sku, quantity: $each.quantity, price: $each.price}
table:
  refresh: stream
  keep_snapshots: 7d
---
kind: object
name: customer
module: sales
doc: Someone who has ordered with an account. A guest's order has no customer, and is diverted.
key: [customer_id]
fields:
  - {name: customer_id, type: long}
  - {name: email, type: string, rule: latest}
  - {name: first_order_at, type: timestamp, rule: min}
feeds:
  - event: order-placed
    set: {customer_id: customer.id, email: customer.email, first_order_at: meta.at}
table:
  refresh: stream
  keep_snapshots: 1d

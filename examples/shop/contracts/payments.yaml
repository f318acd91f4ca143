kind: event
name: payment-booked
module: payments
doc: Money moved for an order. The amount is never negative.
id: booking_id
time: booked_at
schema:
  type: record
  name: PaymentBooked
  namespace: shop.payments
  fields:
    - {name: booking_id, type: string}
    - {name: booked_at, type: {type: long, logicalType: timestamp-millis}}
    - {name: order_id, type: string}
    - {name: kind, type: {type: enum, name: Kind, symbols: [other, charge, refund, chargeback], default: other}}
    - {name: amount, type: {type: bytes, logicalType: decimal, precision: 10, scale: 2}}
---
kind: subscription
name: payments-refunded-orders
module: payments
doc: Reviews each order that is refunded.
object: order
signal: refunded
fields: [order_id, status, balance]

kind: event
name: crm.public.customers
module: crm
doc: A change to one row of the table customers.
envelope: debezium
personal: [after.name, after.email, after.notes]
schema_file: schemas/customers-value.avsc
---
kind: event
name: crm.public.customers-key
module: crm
doc: The primary key of customers, which the connector registers too.
topic: crm.public.customers
subject: crm.public.customers-key
schema_file: schemas/customers-key.avsc
---
kind: event
name: crm.public.contracts
module: crm
doc: A change to one row of the table contracts.
envelope: debezium
schema_file: schemas/contracts-value.avsc
---
kind: event
name: crm.public.contracts-key
module: crm
doc: The primary key of contracts.
topic: crm.public.contracts
subject: crm.public.contracts-key
schema_file: schemas/contracts-key.avsc
---
kind: object
name: customer
module: crm
doc: A customer, as the database has them now.
key: [id]
fields:
  - {name: id, type: long}
  - {name: name, type: string, rule: latest}
  - {name: email, type: string, rule: latest}
  - {name: tier, type: string, rule: latest}
  - {name: notes, type: string, rule: latest, doc: An update that leaves long notes alone does not send them. They stay.}
  - {name: created_at, type: timestamp, rule: latest}
feeds:
  - event: crm.public.customers
    name: write
    when: {field: op, in: [c, u, r]}
    set: {id: after.id, name: after.name, email: after.email, tier: after.tier, notes: after.notes, created_at: after.created_at}
  - event: crm.public.customers
    name: delete
    when: {field: op, equals: d}
    delete: true
    set: {id: before.id}
table:
  refresh: stream
  keep_snapshots: 1d
---
kind: object
name: contract
module: crm
doc: A contract, as the database has it now.
key: [id]
fields:
  - {name: id, type: long}
  - {name: customer_id, type: long, rule: latest}
  - {name: status, type: string, rule: latest}
  - {name: monthly_fee, type: "decimal(10,2)", rule: latest}
  - {name: starts_on, type: date, rule: latest}
  - {name: ends_on, type: date, rule: latest, doc: The database's infinity is 9999-12-31.}
links:
  - {name: customer, to: customer, via: [customer_id]}
feeds:
  - event: crm.public.contracts
    name: write
    when: {field: op, in: [c, u, r]}
    set: {id: after.id, customer_id: after.customer_id, status: after.status, monthly_fee: after.monthly_fee,
          starts_on: after.starts_on, ends_on: after.ends_on}
  - event: crm.public.contracts
    name: delete
    when: {field: op, equals: d}
    delete: true
    set: {id: before.id}
signals:
  - {name: activated, field: status, becomes: active}
table:
  refresh: stream
  keep_snapshots: 7d
---
kind: register
name: customer_changes
module: crm
doc: Every change to a customer, for audits.
event: crm.public.customers
batch_interval: 1m
retention: forever
erasure:
  - {of: customer, subject: after.id, fields: [after.name, after.email, after.notes]}

kind: subscription
name: billing-contract-changes
module: billing
doc: Adjusts the next invoice when a fee or a term changes.
event: crm.public.contracts
fields: [op, before.id, after.id, after.monthly_fee, after.ends_on]
---
kind: subscription
name: billing-activated-contracts
module: billing
doc: Sends the first invoice.
object: contract
signal: activated
fields: [id, customer_id, monthly_fee, starts_on]

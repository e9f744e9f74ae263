asyncapi: 3.0.0
info:
  title: driftset
  version: "1"
  description: >-
    What a driftset worker publishes. The version is the `schema` field of the messages.
    Delivery is at least once. All messages of a stream are on one partition of each topic.
    With views, a stream's name starts with its view's and a slash. The topics packs, state, jobs
    and control are internal, and not described here.
defaultContentType: application/json

channels:
  itemsets:
    address: "{app}.itemsets"
    description: >-
      Compacted. Once a snapshot is stored whole, the parts of the one before it are deleted by
      records with their keys and a null value.
    parameters:
      app: {$ref: "#/components/parameters/app"}
    messages:
      snapshot:
        summary: The closed itemsets of a stream's window, or one part of them.
        payload: {$ref: "./snapshot.schema.json"}
        bindings:
          kafka:
            key:
              type: array
              description: "[stream, epoch, position, part]"
              $comment: A revision above 0 follows as a fifth element.
  drift:
    address: "{app}.drift"
    parameters:
      app: {$ref: "#/components/parameters/app"}
    messages:
      drift:
        summary: A change in a stream, or with `resolves` the end of one.
        payload: {$ref: "./drift.schema.json"}
        bindings:
          kafka:
            key: {type: array, description: "[stream, epoch, id]"}
  mining:
    address: "{app}.mining"
    parameters:
      app: {$ref: "#/components/parameters/app"}
    messages:
      mining:
        summary: Causes, and what the genetic algorithm found, or one part of that.
        description: The itemsets may be incomplete.
        payload: {$ref: "./mining.schema.json"}
        bindings:
          kafka:
            key: {type: array, description: "[stream, epoch, trigger, start, end, part]"}
  rows:
    address: "{app}.rows"
    description: >-
      With --rows. Compacted. A record with a null value deletes an itemset. The hash is the first 16
      hex digits of the SHA-256 of `items`, written as compact JSON.
    parameters:
      app: {$ref: "#/components/parameters/app"}
    messages:
      row:
        summary: One closed itemset, written when its count changes.
        payload: {$ref: "./row.schema.json"}
        bindings:
          kafka:
            key: {type: array, description: "[stream, hash]"}
  related:
    address: "{app}.related"
    description: >-
      With --related. Compacted. A record with a null value deletes an item that has left the window.
    parameters:
      app: {$ref: "#/components/parameters/app"}
    messages:
      related:
        summary: One item's best companions, written when they change enough to matter.
        payload: {$ref: "./related.schema.json"}
        bindings:
          kafka:
            key: {type: array, description: "[stream, item]"}
  dead_letters:
    address: "{app}.dead-letters"
    parameters:
      app: {$ref: "#/components/parameters/app"}
    messages:
      dead_letter:
        summary: An input record that could not be taken, with its key, value and headers.
        description: >-
          For a basket of several records, the value is {"items": [...]}, the key is the stream, and
          the headers give the place of its first record.
        contentType: application/octet-stream
        headers:
          type: object
          required:
            - driftset.errors.topic
            - driftset.errors.partition
            - driftset.errors.offset
            - driftset.errors.message
          properties:
            driftset.errors.topic: {type: string}
            driftset.errors.partition: {type: string, pattern: "^[0-9]+$"}
            driftset.errors.offset: {type: string, pattern: "^[0-9]+$"}
            driftset.errors.message: {type: string, description: Why it was not taken.}
            driftset.errors.truncated:
              type: string
              const: "true"
              description: >-
                Present if the record was too large for this topic. Its key and value are cut to
                100 KB, and its own headers are left out.

operations:
  publishSnapshot: {action: send, channel: {$ref: "#/channels/itemsets"}}
  publishDrift: {action: send, channel: {$ref: "#/channels/drift"}}
  publishMining: {action: send, channel: {$ref: "#/channels/mining"}}
  publishRow: {action: send, channel: {$ref: "#/channels/rows"}}
  publishRelated: {action: send, channel: {$ref: "#/channels/related"}}
  publishDeadLetter: {action: send, channel: {$ref: "#/channels/dead_letters"}}

components:
  parameters:
    app:
      description: The worker's --app.
      default: driftset

sources:
  - name: raw
    description: The input tables, typed, with times in UTC. An absent table is empty and an absent column is null.
    tables:
      - name: learners
      - name: contracts
      - name: sessions
      - name: launches
      - name: content
      - name: offers
      - name: links
      - name: messages

# The rules of the bundled schelling, as a model file.
params: {agents: 1000, width: 40, height: 40, radius: 1, needed: 3}
components:
  Position: {x: i32, y: i32}
  Resident: {group: i32, happy: bool}
grid: {x: position.x, y: position.y, width: width, height: height, capacity: 1}
spawn:
  - {count: agents, do: move to random_cell(); resident.group = index % 2}
processors:
  - name: settle
    order: random
    do: |
      resident.happy = count(resident.group == self.resident.group within radius) >= needed
      if not resident.happy then move to random_cell()
metrics: {happy: count(resident.happy)}

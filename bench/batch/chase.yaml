# Three hunters, whom the actions steer, chase a hare that flees from the nearest. They push each
# other apart where they touch.
params: {dt: 0.1, touch: 0.15}
components:
  Position: {x: f64, y: f64}
  Velocity: {x: f64, y: f64}
  Hunter: {x: f32, y: f32}
  Hare: {}
space: {x: position.x, y: position.y}
spawn:
  - {count: 3, with: [Hunter, Velocity], do: "position.x = random(-1, 1); position.y = random(-1, 1)"}
  - {with: [Hare, Velocity], do: "position.x = random(-1, 1); position.y = random(-1, 1)"}
processors:
  - name: steer
    do: |
      velocity.x = 0.75 * velocity.x + dt * (hunter.x - 10 * sum(dx within touch))
      velocity.y = 0.75 * velocity.y + dt * (hunter.y - 10 * sum(dy within touch))
  - name: flee
    with: Hare
    do: |
      let threat = nearest(Hunter within 3)
      velocity.x = 0.2 * sign(position.x - threat.position.x) + random(-0.1, 0.1)
      velocity.y = 0.2 * sign(position.y - threat.position.y) + random(-0.1, 0.1)
  - name: move
    do: |
      position.x = clamp(position.x + velocity.x * dt, -1, 1)
      position.y = clamp(position.y + velocity.y * dt, -1, 1)
metrics: {catches: "sum(count(Hunter within touch) where Hare)"}

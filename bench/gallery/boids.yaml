# The rules of the bundled boids, as a model file.
params: {birds: 200, width: 100.0, height: 100.0, sight: 5.0, speed: 1.0, separation: 1.0,
         cohere: 0.03, separate: 0.015, match: 0.05}
components:
  Position: {x: f64, y: f64}
  Heading: {x: f64, y: f64}
space: {x: position.x, y: position.y, width: width, height: height}
spawn:
  - count: birds
    do: |
      position.x = random(0, width); position.y = random(0, height)
      let angle = random(0, 2 * pi)
      heading.x = cos(angle); heading.y = sin(angle)
processors:
  - name: fly
    order: random
    do: |
      let seen = 0; let ax = 0.0; let ay = 0.0
      for other in each(Heading within sight) {
        let pull = distance < separation ? cohere - separate : cohere
        seen += 1
        ax += pull * dx + match * other.heading.x
        ay += pull * dy + match * other.heading.y
      }
      let x = heading.x + ax / max(seen, 1); let y = heading.y + ay / max(seen, 1)
      let length = sqrt(x * x + y * y)
      if length > 0 { heading.x = x / length; heading.y = y / length }
      move by (heading.x * speed, heading.y * speed)
metrics: {alignment: "hypot(mean(heading.x), mean(heading.y))"}

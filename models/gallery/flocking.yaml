# After Reynolds, "Flocks, herds and schools" (1987), with Mesa's rules.
name: flocking
description: Boids. Birds steer toward their neighbours, away from the closest, and along with them.
params: {n: 100, width: 100.0, height: 100.0, speed: 1.0, vision: 10.0, separation: 2.0,
         cohere: 0.03, separate: 0.015, match: 0.05}
components:
  Position: {x: f64, y: f64}
  Heading: {x: f64, y: f64}
space: {x: position.x, y: position.y, width: width, height: height}
spawn:
  - count: n
    do: |
      position.x = random(0, width); position.y = random(0, height)
      heading.x = random(-1, 1); heading.y = random(-1, 1)
processors:
  - name: fly
    order: random
    do: |
      let seen = 0; let ax = 0.0; let ay = 0.0
      for other in each(Heading within vision) {
        let pull = distance < separation ? cohere - separate : cohere
        seen += 1
        ax += pull * dx + match * other.heading.x
        ay += pull * dy + match * other.heading.y
      }
      if seen > 0 {
        heading.x += ax / seen; heading.y += ay / seen
        let length = hypot(heading.x, heading.y)
        heading.x /= length; heading.y /= length
      }
      move by (heading.x * speed, heading.y * speed)
metrics: {alignment: "hypot(mean(heading.x), mean(heading.y))"}

# A pendulum to swing up, with the constants of Gymnasium's Pendulum-v1.
params: {gravity: 10.0, dt: 0.05}
components:
  Rod: {angle: f64, spin: f64, torque: f64, reward: f64}
spawn: {do: "rod.angle = random(-pi, pi); rod.spin = random(-1, 1)"}
processors:
  name: swing
  do: |
    let torque = clamp(rod.torque, -2, 2)
    let off = (rod.angle + pi) % (2 * pi) - pi
    rod.reward = -(off * off + 0.1 * rod.spin * rod.spin + 0.001 * torque * torque)
    rod.spin = clamp(rod.spin + (1.5 * gravity * sin(rod.angle) + 3 * torque) * dt, -8, 8)
    rod.angle += rod.spin * dt

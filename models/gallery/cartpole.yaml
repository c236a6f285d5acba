# After Barto, Sutton and Anderson (1983), with the constants and the Euler steps of Gymnasium's
# CartPole-v1. Nothing here steers: whoever does sets cart.push before each tick.
name: cartpole
description: A pole stands on a cart, which must be pushed left or right to keep it up.
params:
  n: 1
  gravity: 9.8
  cart_mass: 1.0
  pole_mass: 0.1
  half_length: 0.5
  force: 10.0
  dt: 0.02
  track: 2.4      # how far the cart may go from the middle
  tilt: 12.0      # how far the pole may lean, in degrees
components:
  Cart:
    x: f64
    speed: f64
    angle: f64    # of the pole, in radians from upright
    spin: f64
    push: i32     # 0 is left, and 1 is right
spawn:
  - count: n
    do: |
      cart.x = random(-0.05, 0.05); cart.speed = random(-0.05, 0.05)
      cart.angle = random(-0.05, 0.05); cart.spin = random(-0.05, 0.05)
processors:
  - name: roll
    do: |
      let mass = pole_mass + cart_mass
      let moment = pole_mass * half_length
      let lean = sin(cart.angle)
      let rise = cos(cart.angle)
      let shove = ((cart.push == 1 ? force : -force) + moment * (cart.spin * cart.spin) * lean) / mass
      let inertia = half_length * (4 / 3 - pole_mass * (rise * rise) / mass)
      let topple = (gravity * lean - rise * shove) / inertia
      cart.x += dt * cart.speed
      cart.speed += dt * (shove - moment * topple * rise / mass)
      cart.angle += dt * cart.spin
      cart.spin += dt * topple
metrics:
  fallen: count(abs(cart.x) > track or abs(cart.angle) > tilt * 2 * pi / 360)
  x: mean(cart.x)
  angle: mean(cart.angle)
view: {x: cart.x, y: cart.angle, colour: cart.push}

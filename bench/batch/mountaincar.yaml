# A car too weak for its hill, with the constants of Gymnasium's MountainCar-v0.
components:
  Car: {x: f64, speed: f64, gear: i32}   # gear 0 is backwards, 1 idle and 2 forwards
spawn: {do: "car.x = random(-0.6, -0.4)"}
processors:
  name: drive
  do: |
    car.speed = clamp(car.speed + (car.gear - 1) * 0.001 - 0.0025 * cos(3 * car.x), -0.07, 0.07)
    car.x = clamp(car.x + car.speed, -1.2, 0.6)
    if car.x == -1.2 and car.speed < 0 then car.speed = 0

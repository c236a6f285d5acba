# The rules of the bundled wolfsheep, as a model file.
params: {sheep: 60, wolves: 40, width: 25, height: 25, regrowth: 20,
         sheep_birth: 0.2, wolf_birth: 0.1, sheep_gain: 5.0, wolf_gain: 13.0}
components:
  Position: {x: i32, y: i32}
  Energy: {value: f64}
  Sheep:
  Wolf:
grid: {x: position.x, y: position.y, width: width, height: height}
layers:
  countdown: {type: i32, fill: "chance(0.5) ? 0 : random_int(1, regrowth)"}
spawn:
  - {count: sheep, with: Sheep, do: "move to random_cell(); energy.value = random(0, 2 * sheep_gain)"}
  - {count: wolves, with: Wolf, do: "move to random_cell(); energy.value = random(0, 2 * wolf_gain)"}
processors:
  - name: live
    order: random
    do: |
      move to random_cell(within 1)
      energy.value -= 1
      if Sheep {
        if here.countdown == 0 { energy.value += sheep_gain; here.countdown = regrowth }
      } else {
        let prey = pick(Sheep within 0)
        if prey != none { energy.value += wolf_gain; despawn prey }
      }
      if energy.value < 0 then despawn else if chance(Sheep ? sheep_birth : wolf_birth) {
        energy.value /= 2
        if Sheep {
          spawn Sheep, Energy(value = energy.value), Position(x = position.x, y = position.y)
        } else {
          spawn Wolf, Energy(value = energy.value), Position(x = position.x, y = position.y)
        }
      }
  - {name: grow, do: "countdown = max(countdown - 1, 0)"}
metrics: {sheep: count(Sheep), wolves: count(Wolf), grass: count(countdown == 0)}

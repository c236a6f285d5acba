# After Wilensky, NetLogo's "Wolf Sheep Predation" (1997), with Mesa's rules.
name: predators
description: Wolves eat sheep, sheep eat grass, and the grass grows back.
params: {width: 20, height: 20, sheep: 100, wolves: 50, regrowth: 30,
         sheep_gain: 4.0, wolf_gain: 20.0, sheep_births: 0.04, wolf_births: 0.05}
components:
  Position: {x: i32, y: i32}
  Animal: {energy: f64}
  Sheep: {}
  Wolf: {}
grid: {x: position.x, y: position.y, width: width, height: height, wrap: true, neighbours: von_neumann}
layers:
  bare: {type: i32, fill: "chance(0.5) ? 0 : random_int(0, regrowth - 1)"} # ticks until there is grass
spawn:
  - {count: sheep, with: Sheep, do: "move to random_cell(); animal.energy = random(0, 2 * sheep_gain)"}
  - {count: wolves, with: Wolf, do: "move to random_cell(); animal.energy = random(0, 2 * wolf_gain)"}
processors:
  - name: graze
    order: random
    with: Sheep
    do: |
      move to best_cell(bare == 0 where distance > 0 and not any(Wolf within 0) within 1)
      animal.energy -= 1
      if here.bare == 0 { animal.energy += sheep_gain; here.bare = regrowth + 1 }
      if animal.energy < 0 then despawn else if chance(sheep_births) {
        animal.energy /= 2
        spawn Sheep, Animal(energy = animal.energy), Position(x = position.x, y = position.y)
      }
  - name: hunt
    order: random
    with: Wolf
    do: |
      move to random_cell(any(Sheep within 0) within 1 else random_cell(within 1))
      animal.energy -= 1
      let prey = pick(Sheep within 0)
      if prey != none { animal.energy += wolf_gain; despawn prey }
      if animal.energy < 0 then despawn else if chance(wolf_births) {
        animal.energy /= 2
        spawn Wolf, Animal(energy = animal.energy), Position(x = position.x, y = position.y)
      }
  - {name: grow, do: "bare = max(bare - 1, 0)"}
metrics: {sheep: count(Sheep), wolves: count(Wolf), grass: count(bare == 0)}
view: {colour: Wolf, palette: {sheep: "#ffffff", wolves: "#43203a"}, ground_palette: ["#7dbb6c", "#d5d0a2", "#dccba6"]}

# After Schelling, "Dynamic models of segregation" (1971), with Mesa's rules.
name: segregation
description: Schelling's segregation. A mild wish for neighbours of one's own kind sorts a town.
params: {width: 20, height: 20, density: 0.8, minority: 0.5, homophily: 0.4, radius: 1}
components:
  Position: {x: i32, y: i32}
  Person: {kind: u8, happy: bool}
grid: {x: position.x, y: position.y, width: width, height: height, capacity: 1}
spawn:
  - count: binomial(width * height, density)
    do: move to random_cell(); person.kind = int(chance(minority))
  - each: Person
    do: &judge person.happy = mean(person.kind == self.person.kind within radius else 0) >= homophily
processors:
  - {name: relocate, order: random, where: not person.happy, do: move to random_cell()}
  - {name: judge, do: *judge}
metrics: {happy: count(person.happy), population: count(Person)}
view: {colour: person.kind}

# After Epstein, "Modeling civil violence" (2002), with Mesa's rules.
name: epstein
description: Epstein's civil violence. Citizens rebel when grievance outweighs the risk of arrest.
params: {width: 40, height: 40, citizens: 0.7, cops: 0.074, vision: 7, cop_vision: 7,
         legitimacy: 0.8, longest_term: 1000, threshold: 0.1, k: 2.3}
components:
  Position: {x: i32, y: i32}
  Citizen: {state: u8, term: i32, hardship: f64, caution: f64} # 0 quiet, 1 active, 2 arrested
  Cop: {}
grid: {x: position.x, y: position.y, width: width, height: height, wrap: true,
       neighbours: von_neumann, capacity: 1}
spawn:
  - count: binomial(width * height, citizens)
    do: move to random_cell(); citizen.hardship = random(); citizen.caution = random()
  - count: binomial(width * height - count(Citizen), cops / (1 - citizens))
    with: Cop
    do: move to random_cell()
processors:
  - name: act
    order: random
    do: |
      if Cop {
        let rebel = pick(citizen.state == 1 within cop_vision)
        if rebel != none { rebel.citizen.state = 2; rebel.citizen.term = random_int(0, longest_term) }
        move to random_cell(within cop_vision)
      } else if self.citizen.term > 0 {
        self.citizen.term -= 1
      } else {
        let odds = count(Cop within vision) / (1 + count(citizen.state == 1 within vision))
        let rounded = odds % 2 == 0.5 ? floor(odds) : round(odds) # halves to even, as Python does
        let risk = self.citizen.caution * (1 - exp(-k * rounded))
        self.citizen.state = int(self.citizen.hardship * (1 - legitimacy) - risk > threshold)
        move to random_cell(within vision)
      }
metrics:
  quiet: count(citizen.state == 0)
  active: count(citizen.state == 1)
  arrested: count(citizen.state == 2)
view: {colour: citizen.state, palette: {quiet: "#6aa5ff", active: "#d6455d", arrested: "#43203a"}}

package jsonschema

import "slices"

// itemGoal lists what an array's item must satisfy.
func (s *search) itemGoal(f frame, index int) []literal {
	s.spend(len(f.holds) + len(f.demands)/8)
	var goal []literal
	for _, d := range f.demands {
		if d.index == index || d.onward && d.index < index {
			goal = append(goal, d.literal)
		}
	}
	for _, n := range f.holds {
		if child := n.array.item(index); child != nil {
			goal = append(goal, is(child))
		}
		if n.array.unevaluated != nil && !evaluatesItem(s.inPlace(n, f.holds), index, goal) {
			goal = append(goal, is(n.array.unevaluated))
		}
	}
	return goal
}

// evaluatesItem reports whether an item escapes the unevaluatedItems of nodes[0].
func evaluatesItem(nodes []*node, index int, goal []literal) bool {
	return slices.ContainsFunc(nodes, func(n *node) bool {
		return n.array.item(index) != nil || n != nodes[0] && n.array.unevaluated != nil || slices.Contains(goal, is(n.array.contains))
	})
}

func (s *search) buildArray(f frame) *value {
	length, most := f.sizeRange()
	// Items under a demand have the least choice, so they go first.
	var order []int
	for _, d := range slices.Backward(f.demands) {
		if d.present {
			length, order = max(length, d.index+1), append(order, d.index)
		}
	}
	if length > most || !s.spend(length) {
		return nil
	}
	for i := range length {
		order = append(order, i)
	}
	unique := slices.ContainsFunc(f.holds, func(n *node) bool { return n.array.unique })
	items := make([]*value, length)
	var earlier []*value
	for _, i := range order {
		if items[i] != nil {
			continue
		}
		goal, twin := s.itemGoal(f, i), i
		if at := slices.Index(f.twins[:], i); at >= 0 && f.twins[0] != f.twins[1] {
			twin = f.twins[1-at]
			goal = append(goal, s.itemGoal(f, twin)...)
		}
		if unique && earlier != nil {
			goal = append(goal, s.otherThan(earlier...))
		}
		if items[i] = s.solve(goal); items[i] == nil {
			return nil
		}
		items[twin], earlier = items[i], append(earlier, items[i])
	}
	return arrayValue(items)
}

// plainFrom returns the index from which the frame treats all items alike.
func (f *frame) plainFrom() (index int) {
	for _, n := range f.holds {
		index = max(index, len(n.array.prefix))
	}
	for _, d := range f.demands {
		index = max(index, d.index+1)
	}
	return index
}

func item(index int, l literal) demand { return demand{literal: l, index: index, present: true} }

// withItems searches on with a run of items that satisfy l, starting anywhere from an index.
func (s *search) withItems(f frame, from, count int, l literal) *value {
	for start := from; start <= max(from, f.plainFrom()) && s.spend(count); start++ {
		next := f
		for i := range count {
			next = next.demanding(item(start+i, l))
		}
		if found := s.assume(next); found != nil {
			return found
		}
	}
	return nil
}

// adjustContained brings the number of items that match contains one closer to its range.
func (s *search) adjustContained(f frame, n *node, v *value) *value {
	least, _ := n.containsRange()
	wanted := literal{node: n.array.contains, negated: s.countContained(n, v, nil) >= least}
	last := max(len(v.items), f.plainFrom())
	if wanted.negated {
		last = len(v.items) - 1
	}
	// Demands come in rising order, so that no set of them is tried twice.
	first := 0
	for _, d := range f.demands {
		if d.literal == wanted && !d.onward {
			first = max(first, d.index+1)
		}
	}
	for i := first; i <= last && s.spend(1); i++ {
		if found := s.assume(f.demanding(item(i, wanted))); found != nil {
			return found
		}
	}
	return nil
}

// rejectArray tries each keyword for arrays by which l's node could reject.
func (s *search) rejectArray(f frame, l literal) *value {
	array := l.node.array
	found := firstOf(array.prefix, func(i int, child *node) *value { return s.assume(f.demanding(item(i, l.of(child)))) })
	if found == nil && array.rest != nil {
		found = s.withItems(f, len(array.prefix), 1, l.of(array.rest))
	}
	if found == nil && array.rest == nil && array.unevaluated != nil {
		from := 0
		for _, n := range s.inPlace(l.node, nil) {
			from = max(from, len(n.array.prefix))
		}
		found = s.withItems(f, from, 1, l.of(array.unevaluated))
	}
	if found == nil && array.contains != nil {
		found = s.rejectByContains(f, l.node)
	}
	if found == nil && array.unique && !slices.ContainsFunc(f.holds, func(n *node) bool { return n.array.unique }) {
		found = s.withTwins(f)
	}
	return found
}

func (s *search) rejectByContains(f frame, n *node) *value {
	least, most := n.containsRange()
	if least > 0 {
		// Too few, if only the first ones may match.
		tooFew := demand{literal: not(n.array.contains), index: least - 1, onward: true}
		if found := s.assume(f.demanding(tooFew)); found != nil {
			return found
		}
	}
	if most >= maxExampleSize {
		return nil
	}
	return s.withItems(f, 0, most+1, is(n.array.contains))
}

func (s *search) withTwins(f frame) *value {
	for second := 1; second <= f.plainFrom()+1; second++ {
		for first := 0; first < second && s.spend(1); first++ {
			next := f.demanding(item(second, is(anything)))
			next.twins = [2]int{first, second}
			if found := s.assume(next); found != nil {
				return found
			}
		}
	}
	return nil
}

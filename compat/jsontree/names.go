package jsontree

import "slices"

// Names returns the distinct texts in the array under a key.
func (n *Node) Names(key string) []string {
	var names []string
	if list := n.Get(key); list.Is(Array) {
		for i := range list.Items {
			names = append(names, list.Items[i].Text)
		}
	}
	return Distinct(names)
}

// SetNames puts an array of strings under a key of an object. No names remove the key.
func (n *Node) SetNames(key string, names []string) {
	list := Node{Key: key, Kind: Array}
	for _, name := range names {
		list.Items = append(list.Items, Node{Kind: String, Text: name})
	}
	switch old := n.Get(key); {
	case len(names) == 0:
		n.Items = slices.DeleteFunc(n.Items, func(member Node) bool { return member.Key == key })
	case old != nil:
		*old = list
	default:
		n.Items = append(slices.Clip(n.Items), list)
	}
}

// Distinct keeps the first of each name, in place.
func Distinct(names []string) []string {
	seen := make(map[string]bool, len(names))
	return slices.DeleteFunc(names, func(name string) bool {
		repeated := seen[name]
		seen[name] = true
		return repeated
	})
}

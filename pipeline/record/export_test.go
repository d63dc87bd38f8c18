package record

// Clone leaves no list nil, as a record that was read has none.
var Clone = (*Run).clone

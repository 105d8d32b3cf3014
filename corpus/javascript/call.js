var a = [1, 2, 3];
function f(x) { return x + 1; }
print(f(a.length), "s".concat("t"));

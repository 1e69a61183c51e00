enum Tide {
  LOW, HIGH, SLACK;

  static { rt.Rt.print("started"); }
}

package org.demo.feature;

public class Extra extends android.app.Activity {}

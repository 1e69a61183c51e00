package log;

/** Like Flogger and Log4j: a logger is named after the class that asks for it. */
public class Logger {
  public static String caller() { return new Throwable().getStackTrace()[1].getClassName(); }
}
